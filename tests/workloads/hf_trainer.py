"""Fine-tunes distilgpt2 with Hugging Face's Trainer: 4 steps of 2 batches each, then an evaluation."""

import transformers
from fingerprint import print_fingerprint

NAME = "distilbert/distilgpt2"

transformers.set_seed(0)
tokenizer = transformers.AutoTokenizer.from_pretrained(NAME)
model = transformers.AutoModelForCausalLM.from_pretrained(NAME)
# The embedding has half of the weights, and would double the optimizer's time.
model.transformer.wte.requires_grad_(False)
lines = [tokenizer(f"Step {number} takes as long as its slowest rank.").input_ids for number in range(8)]
data = [{"input_ids": ids, "labels": ids} for ids in lines]
arguments = transformers.TrainingArguments(
    output_dir="trained",
    max_steps=4,
    per_device_train_batch_size=1,
    gradient_accumulation_steps=2,
    logging_steps=1,
    save_strategy="no",
    report_to="none",
    disable_tqdm=True,
    use_cpu=True,
)
trainer = transformers.Trainer(model, arguments, train_dataset=data, eval_dataset=data[:2])
trainer.remove_callback(transformers.PrinterCallback)  # it prints times
trainer.train()
losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
print_fingerprint([*losses, trainer.evaluate()["eval_loss"]], model)
