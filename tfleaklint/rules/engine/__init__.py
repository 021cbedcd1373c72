"""The second stage: it runs the rules over the statements that hold a fact. Only this imports libcst at once."""
