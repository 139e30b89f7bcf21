"""`python -m cogfit` is the `cogfit` command."""

import sys

from cogfit._cli.app import main

if __name__ == "__main__":
    sys.exit(main())
