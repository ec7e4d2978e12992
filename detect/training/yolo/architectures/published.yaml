# YOLO-LITE as published (Huang, Pedoeem and Chen, 2018). At 64×64 its grid is 2×2.
nc: 1 # replaced by the dataset's number of classes
backbone: # [from, repeats, module, arguments]
  - [-1, 1, LiteConv, [3, 16]]
  - [-1, 1, nn.MaxPool2d, [2]]
  - [-1, 1, LiteConv, [16, 32]]
  - [-1, 1, nn.MaxPool2d, [2]]
  - [-1, 1, LiteConv, [32, 64]]
  - [-1, 1, nn.MaxPool2d, [2]]
  - [-1, 1, LiteConv, [64, 128]]
  - [-1, 1, nn.MaxPool2d, [2]]
  - [-1, 1, LiteConv, [128, 128]]
  - [-1, 1, nn.MaxPool2d, [2]]
  - [-1, 1, LiteConv, [128, 256]]
head:
  - [-1, 1, GridHead, [256, nc]]
