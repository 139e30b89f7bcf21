import ast
import os
import shutil
import subprocess
import sys
from importlib import util
from pathlib import Path

import pytest

import cogfit


def install(package, target):
    if util.find_spec("pip"):
        installer = [sys.executable, "-m", "pip", "install"]
    elif shutil.which("uv"):
        installer = ["uv", "pip", "install", "--python", sys.executable]
    else:
        pytest.skip("neither pip nor uv is installed")
    subprocess.run([*installer, "--quiet", "--target", target, package], check=True)


def test_the_package_installs_passes_its_test_and_fits_by_name(cli, choices):
    cli("new-plugin my_rule")
    install("./cogfit-my-rule", "site")
    assert not Path("site/cogfit").exists()  # nothing of that name was fetched
    script = (
        "import runpy; from cogfit._cli.app import main;"
        "runpy.run_path('cogfit-my-rule/tests/test_my_rule.py')['test_conforms']();"
        "exit(main('fit choices.csv --model my_rule+softmax --no-report --out r'.split()))"
    )
    environment = os.environ | {"PYTHONPATH": str(Path("site").absolute())}
    subprocess.run([sys.executable, "-c", script], check=True, env=environment)
    same = cogfit.fit(cogfit.Model("delta+softmax", fixed={"prior_mean": 0}), choices)
    found = cogfit.load("r/my_rule+softmax.json").table["nll"]
    assert found.tolist() == pytest.approx(same.table["nll"].tolist(), abs=1e-5)


def test_the_learner_is_short_and_the_readme_fetches_nothing(cli):
    cli("new-plugin a1 --out some/where")
    module = ast.parse(Path("some/where/src/cogfit_a1/__init__.py").read_text())
    (learner,) = [node for node in module.body if isinstance(node, ast.ClassDef)]
    assert learner.end_lineno - learner.lineno + 1 <= 15
    assert "install cogfit" not in Path("some/where/README.md").read_text()


@pytest.mark.parametrize(
    "name", ["''", "My", "1st", "a-b", "a__b", "a_", "../up", "lambda", "é", "x" * 41]
)
def test_a_bad_name_is_refused(cli, name):
    assert "cannot name a learner" in cli(f"new-plugin {name}", code=2).err
    assert not list(Path().iterdir())


@pytest.mark.parametrize(("name", "said"), [("softmax", "already has"), ("builtin", "installed")])
def test_a_clash_is_refused(cli, name, said):
    assert said in cli(f"new-plugin {name}", code=2).err


def test_an_existing_folder_is_left_alone(cli):
    Path("cogfit-mine").mkdir()
    Path("cogfit-mine/README.md").write_text("mine")
    assert "already exists" in cli("new-plugin mine", code=2).err
    assert [path.read_text() for path in Path("cogfit-mine").iterdir()] == ["mine"]
