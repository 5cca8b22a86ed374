"""Between vector programs and the scalar ones that the optimizer works on."""
