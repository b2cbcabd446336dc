"""A run's results for people and programs: terminal, JSON, JUnit and HTML."""
