"""The tools that agents call: thin surfaces over the post."""
