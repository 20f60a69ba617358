#include "collector/base/secrets.h"

#include <gtest/gtest.h>

#include <random>

namespace torchprof {
namespace {

// Each case marks its secrets with « and ». The marked text must be masked, and masking must be idempotent.
void expect_masked(std::string (*mask)(std::string_view), std::initializer_list<std::string_view> cases) {
  for (std::string_view rest : cases) {
    std::string given;
    std::string expected;
    for (size_t open = 0; (open = rest.find("«")) != std::string_view::npos;) {
      const size_t close = rest.find("»");
      given.append(rest.substr(0, open)).append(rest.substr(open + 2, close - open - 2));
      expected.append(rest.substr(0, open)).append("***");
      rest.remove_prefix(close + 2);
    }
    expected += rest;
    EXPECT_EQ(mask(given.append(rest)), expected);
    EXPECT_EQ(mask(expected), expected);
  }
}

TEST(Secrets, AreMaskedInEachWayThatACommandGivesThem) {
  expect_masked(
      mask_command,
      {"train.py --token «x» --lr 1", "a --api-key=«x» b", "a -password «-x1» --wandb_key «y» --hfToken «z»",
       "env HF_TOKEN=«x» PGPASSWORD=«y» AWS_SECRET_ACCESS_KEY=«a/b+c=» API_KEY_2=«z» python",
       "a db.password=«x» +secrets.wandb=«y» ++logger.api_key=«z» lr=1", "a '--password=«two words;»' b",
       "a --password '«it'\\''s here»' b", "docker run --env=HF_TOKEN=«x,y» '--env=DB_PASS=«a b»' image",
       R"(a --config '{"api_key": "«x\"y»", "lr": 1}')", "curl -H 'Authorization: «Bearer x»' b",
       R"(python -c 'login(token="«x»")')", "a -k «hf_abcdEFGHijklMNOP0123» «sk-proj-0123456789abcdefXYZ»"});
}

TEST(Secrets, AreMaskedInAShellsScriptAtAnyDepth) {
  expect_masked(mask_command,
                {"sh -c 'HF_TOKEN=«x» python a.py --token «y» --lr 1'",
                 "bash -lc 'export TOKEN=«x»; cd a&&API_KEY=\"«y z»\" b --secret \\\n «w»|c'",
                 R"(sh -c 'ssh h "a --token '\''«x y»'\'' b"')", "sh -c 'a --use-token; b --token\nc'",
                 "sbatch '--wrap=python a.py --token «x» b'"});
}

TEST(Secrets, AreMaskedInUrls) {
  for (const auto mask : {mask_command, mask_text}) {
    expect_masked(mask,
                  {"a postgres://«me:x»@db:5432/runs b", "--data=s3://«AK:a/b@c»@bucket/key",
                   "git+https://«token»@host/repo@main", "redis://«:x»@host", "a://«b:c»@d,e://«f:g»@h",
                   "'https://host/a?v=1&sig=«x%3D»&X-Amz-Security-Token=«y»&n=2'",
                   "http://host:8080/@me ssh://git@host:22/a abfs://data@account/b http://[::1]:80/a@b"});
  }
}

TEST(Secrets, LeaveMachineLearningTermsAlone) {
  expect_masked(mask_command,
                {"a --max-tokens 128 --tokenizer gpt2 --max_new_tokens=20 --tokens-per-batch 4 --keys a",
                 "a --pad-token '<pad>' tokenizer.eos_token=x --sort-key loss --token-budget 9 --monkey 1",
                 "a --token-file /run/t --password-stdin b --no-auth c --use-auth-token --epochs 3",
                 "a --use_auth_token=True --auth false TOKEN= b --author me --passes 2 --token",
                 "a hf_text_classification_pipeline.py task-0123456789abcdefgh -v /run/secret:/mnt ''"});
}

TEST(Secrets, AreMaskedInSourceOnlyWhereTheyAreWrittenOut) {
  expect_masked(mask_text,
                {"login(token=\"«x»\", user='me')", "os.environ['HF_TOKEN'] = '«x»'", "{'password': '«x»'}",
                 "system(\"HF_TOKEN=«x» a --api-key «y» --token=«z»\")", "token = logits.argmax(-1)",
                 "sorted(rows, key=len)", "login(token=args.token)", "if token == 'a': pad_token = '<pad>'",
                 "add_argument('--token', type=str)", "Invalid token: it has expired"});
}

TEST(Secrets, AreMaskedHoweverSourceSpellsThem) {
  for (const auto mask : {mask_text, mask_literals}) {
    expect_masked(mask, {"WANDB_API_KEY: str = '«x»'",
                         "def f(password: Optional[str] = '«x»', lr='a'):",
                         "SECRET_KEY = b'«x»'; db_password = rb'«x»'; auth_token = f'«x{y}»'",
                         "client_secret = \"\"\"«x\"y»\"\"\"",
                         "password = os.getenv('DB', '«x»')",
                         "a = os.environ.get('DB_PASSWORD', '«x»')",
                         "token = os.environ.get('A') or '«x»'",
                         "os.environ.setdefault('WANDB_API_KEY', '«x»')",
                         "login = dict(auth=('«me»', '«x»'), user='me')",
                         "password = SecretStr('«x»')",
                         "add_argument('--api-key', '-k', default='«x»', help='yours')",
                         "(api_key := '«x»')",
                         "# it's old: api_key: str = '«x»'",
                         "const char kApiKey[] = \"«x»\";",
                         "#define API_KEY \"«x»\"",
                         "std::string password{R\"(«x\"y»)\"};",
                         "api_key = config['wandb']['a']",
                         "key = rearrange(k, 'b h d -> b (h d)')",
                         "password = getpass('Yours: ')",
                         "for name in ('key', 'value'): pass",
                         "class A: pass\nb = 'c'"});
  }
  expect_masked(mask_command, {R"(python -c 'os.getenv("HF_TOKEN", "«x»")')"});
}

TEST(Secrets, AreMaskedWhereTheyAreLinesAwayFromTheirName) {
  expect_masked(mask_literals,
                {"PRIVATE_KEY = '''\n«line one»\r\n«line two»\n'''\nname = 'a'",
                 "API_KEY = (\n  '«x»'  # half\n  '«y»'\n)\nname = 'a'", "API_KEY = \\\n  '«x»'",
                 "a = os.getenv(\n  'DB_PASSWORD',\n  '«x»',\n)", "if token:\n  print('a')"});
}

TEST(Secrets, AreMaskedInSeparateWords) {
  using Words = std::vector<std::string>;
  EXPECT_EQ(mask_words({"sh", "-c", "TOKEN=x python a.py", "--password", "a 'b.py", ""}),
            (Words{"sh", "-c", "TOKEN=*** python a.py", "--password", "***", ""}));
}

TEST(Secrets, StayMaskedAfterAnyOtherWords) {
  const auto pieces =
      std::to_array<std::string_view>({"--token", "key", "=", ":", "://", "@", "/", "\"", "\\", " ", "\n",
                                       "-c", "?", "&", "hf_", "\xff", "A", ";"});
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 5000; ++round) {
    std::string word;
    for (size_t count = random() % 12; count > 0; --count) word += pieces[random() % pieces.size()];
    mask_text(word);
    mask_command(word);
    EXPECT_TRUE(mask_command("a '" + word + "' -v --token x").ends_with("' -v --token ***")) << word;
  }
}

}  // namespace
}  // namespace torchprof
