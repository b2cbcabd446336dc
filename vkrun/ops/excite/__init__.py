"""The second half of squeeze-and-excite: two small layers that gate the channels of an image."""
