"""Lightning fits a small CNN: 2 epochs of 6 steps, with a loader's worker, validation and a checkpoint."""

import lightning
import torch
from fingerprint import print_fingerprint
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

losses = []


class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Dropout(0.2))
        self.head = nn.Linear(8, 4)

    def loss(self, batch):
        images, labels = batch
        loss = nn.functional.cross_entropy(self.head(self.features(images).mean((2, 3))), labels)
        losses.append(loss.item())
        return loss

    def training_step(self, batch):
        return self.loss(batch)

    def validation_step(self, batch):
        self.log("validation", self.loss(batch))

    def configure_optimizers(self):
        optimizer = torch.optim.AdamW(self.parameters(), 0.01)
        return [optimizer], [torch.optim.lr_scheduler.StepLR(optimizer, 1)]


lightning.seed_everything(0, workers=True)
data = TensorDataset(torch.randn(48, 3, 16, 16), torch.randint(4, (48,)))
model = Classifier()
trainer = lightning.Trainer(
    max_epochs=2,
    accelerator="cpu",
    gradient_clip_val=1,
    enable_progress_bar=False,
    enable_model_summary=False,
)
trainer.fit(model, DataLoader(data, 8, shuffle=True, num_workers=1), DataLoader(data, 24))
print_fingerprint(losses, model)
