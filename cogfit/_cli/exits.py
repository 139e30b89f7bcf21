"""Exit codes. Python's own 1, with a traceback, is left for faults in cogfit."""

DONE = 0
MISTAKE = 2
#: The command ran to its end and wrote its files, but a fit or a check failed.
FAILURES = 3
INTERRUPTED = 130
