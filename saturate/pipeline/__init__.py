"""The way from a program to machine code: prepare, offer alternatives, saturate, select."""
