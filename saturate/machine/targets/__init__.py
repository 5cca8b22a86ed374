"""GPUs as data: registers, instructions, operand forms and costs."""
