// Written by scripts/test-all-versions --update-layouts. Do not edit.
// 2.1.2
{.size = 288, .scope = 96, .sequence_number = 200, .forward_thread = 248, .debug_handle = 272, .inputs = 208, .boolean_tag = 9, .list_tag = 13, .list_items = 24, .complex_value = 32, .tensor_size = 192, .sizes = 72, .dtype = 176, .device = 179, .has_device = 178, .size_policy_bit = 1458},
// 2.1.2 (old ABI)
{.size = 264, .scope = 96, .sequence_number = 176, .forward_thread = 224, .debug_handle = 248, .inputs = 184, .boolean_tag = 9, .list_tag = 13, .list_items = 24, .complex_value = 32, .tensor_size = 192, .sizes = 72, .dtype = 176, .device = 179, .has_device = 178, .size_policy_bit = 1458},
// 2.2.2
{.size = 288, .scope = 96, .sequence_number = 200, .forward_thread = 248, .debug_handle = 272, .inputs = 208, .boolean_tag = 9, .list_tag = 13, .list_items = 24, .complex_value = 32, .tensor_size = 192, .sizes = 72, .dtype = 176, .device = 178, .has_device = 180, .size_policy_bit = 1458},
// 2.2.2 (old ABI)
{.size = 264, .scope = 96, .sequence_number = 176, .forward_thread = 224, .debug_handle = 248, .inputs = 184, .boolean_tag = 9, .list_tag = 13, .list_items = 24, .complex_value = 32, .tensor_size = 192, .sizes = 72, .dtype = 176, .device = 178, .has_device = 180, .size_policy_bit = 1458},
// 2.3.1
{.size = 288, .scope = 96, .sequence_number = 200, .forward_thread = 248, .debug_handle = 272, .inputs = 208, .boolean_tag = 9, .list_tag = 13, .list_items = 16, .complex_value = 16, .tensor_size = 184, .sizes = 64, .dtype = 168, .device = 170, .has_device = 172, .size_policy_bit = 1394},
// 2.3.1 (old ABI)
{.size = 264, .scope = 96, .sequence_number = 176, .forward_thread = 224, .debug_handle = 248, .inputs = 184, .boolean_tag = 9, .list_tag = 13, .list_items = 16, .complex_value = 16, .tensor_size = 184, .sizes = 64, .dtype = 168, .device = 170, .has_device = 172, .size_policy_bit = 1394},
// 2.4.1, 2.5.1, 2.6.0, 2.7.1, 2.8.0
{.size = 344, .scope = 96, .sequence_number = 200, .forward_thread = 304, .debug_handle = 328, .inputs = 208, .boolean_tag = 9, .list_tag = 13, .list_items = 16, .complex_value = 16, .tensor_size = 184, .sizes = 64, .dtype = 168, .device = 170, .has_device = 172, .size_policy_bit = 1394},
// 2.4.1 (old ABI), 2.5.1 (old ABI), 2.6.0 (old ABI)
{.size = 320, .scope = 96, .sequence_number = 176, .forward_thread = 280, .debug_handle = 304, .inputs = 184, .boolean_tag = 9, .list_tag = 13, .list_items = 16, .complex_value = 16, .tensor_size = 184, .sizes = 64, .dtype = 168, .device = 170, .has_device = 172, .size_policy_bit = 1394},
// 2.9.1, 2.10.0, 2.11.0, 2.12.1
{.size = 344, .scope = 96, .sequence_number = 200, .forward_thread = 304, .debug_handle = 328, .inputs = 208, .boolean_tag = 10, .list_tag = 14, .list_items = 16, .complex_value = 16, .tensor_size = 184, .sizes = 64, .dtype = 168, .device = 170, .has_device = 172, .size_policy_bit = 1394},
// 2.13.0, 2.14.1, 2.15.0, 2.16.0
{.size = 344, .scope = 96, .sequence_number = 200, .forward_thread = 304, .debug_handle = 328, .inputs = 208, .boolean_tag = 10, .list_tag = 14, .list_items = 16, .complex_value = 16, .tensor_size = 176, .sizes = 56, .dtype = 160, .device = 162, .has_device = 164, .size_policy_bit = 1330},
