// Written by scripts/generate_python_layouts.py. Do not edit.
{.minor_version = 10, .frame = 24, .caller = 24, .code = 32, .position = 96, .locals = 352},
{.minor_version = 11, .frame = 56, .then = 8, .caller = 48, .code = 32, .position = 56, .locals = 72},
{.minor_version = 12, .frame = 56, .then = 0, .caller = 8, .code = 0, .position = 56, .locals = 72},
{.minor_version = 13, .frame = 72, .caller = 8, .code = 0, .position = 56, .locals = 72},
{.minor_version = 14, .frame = 72, .caller = 8, .code = 0, .position = 56, .locals = 80},
