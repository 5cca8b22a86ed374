"""The passes over a whole kernel's skeleton, and the search among what they give."""
