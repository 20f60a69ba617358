// Written by scripts/test-all-versions --update-layouts. Do not edit.
// 2.1.2, 2.2.2, 2.3.1
{.size = 288, .scope = 96, .sequence_number = 200, .forward_thread = 248, .debug_handle = 272},
// 2.1.2 (old ABI), 2.2.2 (old ABI), 2.3.1 (old ABI)
{.size = 264, .scope = 96, .sequence_number = 176, .forward_thread = 224, .debug_handle = 248},
// 2.4.1, 2.5.1, 2.6.0, 2.7.1, 2.8.0, 2.9.1, 2.10.0, 2.11.0, 2.12.1, 2.13.0, 2.14.1, 2.15.0, 2.16.0
{.size = 344, .scope = 96, .sequence_number = 200, .forward_thread = 304, .debug_handle = 328},
// 2.4.1 (old ABI), 2.5.1 (old ABI), 2.6.0 (old ABI)
{.size = 320, .scope = 96, .sequence_number = 176, .forward_thread = 280, .debug_handle = 304},
