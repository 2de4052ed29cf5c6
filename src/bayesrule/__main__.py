"""`python -m bayesrule` runs the command line."""

from bayesrule.cli.app import main

main()
