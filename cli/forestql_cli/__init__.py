"""The forestql command. It uses only the names that the forestql package exports."""
