"""From a description to a specification, a plan and a list of tasks."""
