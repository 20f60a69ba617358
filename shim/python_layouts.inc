// Written by scripts/generate_python_layouts.py. Do not edit.
{.minor_version = 10, .frame = 24, .caller = 24, .code = 32, .position = 96, .locals = 352, .file = 104, .first_line = 40, .line_table = 120, .function = 112, .argument_count = 16, .characters = 48},
{.minor_version = 11, .frame = 56, .then = 8, .caller = 48, .code = 32, .position = 56, .locals = 72, .file = 112, .first_line = 72, .line_table = 136, .function = 128, .instructions = 184, .argument_count = 56, .characters = 48},
{.minor_version = 12, .frame = 56, .then = 0, .caller = 8, .code = 0, .position = 56, .locals = 72, .owner = 70, .file = 112, .first_line = 68, .line_table = 136, .function = 128, .instructions = 192, .argument_count = 52, .characters = 40},
{.minor_version = 13, .frame = 72, .caller = 8, .code = 0, .position = 56, .locals = 72, .owner = 70, .file = 112, .first_line = 68, .line_table = 136, .function = 128, .instructions = 200, .argument_count = 52, .characters = 40},
{.minor_version = 14, .frame = 72, .caller = 8, .code = 0, .position = 56, .locals = 80, .owner = 74, .file = 112, .first_line = 68, .line_table = 136, .function = 128, .instructions = 208, .argument_count = 52, .characters = 40},
