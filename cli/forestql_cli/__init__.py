"""The forestql command. It only calls the facade."""
