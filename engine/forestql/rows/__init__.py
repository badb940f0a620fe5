"""The user's rows: where they come from, and how their columns become the model's values."""
