"""Executes steps and records them.

Recipes, the REPL, wizards, edits, replay and the Python API all call `RunTransaction.execute_step`.
"""
