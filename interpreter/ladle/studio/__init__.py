"""`ladle studio`: a local web page on which a recipe is written beside its data.

The server and `ui` run on a background thread. All that touches the workspace runs on the main thread, in `worker`.
"""
