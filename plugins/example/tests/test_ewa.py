from cogfit_example import Ewa

import cogfit


def test_conforms():
    cogfit.testing.check(Ewa)
