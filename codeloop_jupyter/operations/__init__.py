"""What changes an org or writes a migration's files.

Each operation takes a gate, and either prepares an action for it or writes files through it. The model's tools,
the commands and the Python functions all call the same ones.
"""
