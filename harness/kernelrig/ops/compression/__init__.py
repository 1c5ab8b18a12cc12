"""Operators that unpack compressed constants."""
