"""The one training loop (`loop`), and saving what it trained (`export`). These need `rxlearn[train]`."""
