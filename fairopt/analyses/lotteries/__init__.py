"""Lotteries over lists: their chances, their draws, and what is saved and published."""
