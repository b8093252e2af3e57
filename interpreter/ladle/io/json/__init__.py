"""Reading and writing of JSON and JSON Lines."""
