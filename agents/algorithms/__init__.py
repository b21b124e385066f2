"""The built-in agents. The catalogue finds each class here that has a `family`."""
