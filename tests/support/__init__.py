"""Drivers and helpers that the tests share."""
