"""The command line. Each command has a module of its name, which parses, calls and prints.

main.py imports only the module of the command that runs. It always imports output.py, which must stay quick to import.
"""
