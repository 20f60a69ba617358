// Decides from the name of an option, a variable or a field whether its value is a secret.
#pragma once

#include <string_view>

namespace torchprof {

// Accepts any naming style: --api-key, HF_TOKEN, db.password, accessKey.
bool names_a_secret(std::string_view name);

}  // namespace torchprof
