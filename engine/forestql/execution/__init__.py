"""What every explanation runs on: its rows, the cores, and somewhere for its result to go."""
