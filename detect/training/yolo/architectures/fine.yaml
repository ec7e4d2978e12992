# YOLO-LITE with a 16×16 grid at 64×64: dilation takes the place of the last three pools.
nc: 1 # replaced by the dataset's number of classes
backbone: # [from, repeats, module, [inputs, outputs, size, stride, dilation]]
  - [-1, 1, LiteConv, [3, 16]]
  - [-1, 1, nn.MaxPool2d, [2]]
  - [-1, 1, LiteConv, [16, 32]]
  - [-1, 1, nn.MaxPool2d, [2]]
  - [-1, 1, LiteConv, [32, 48]]
  - [-1, 1, LiteConv, [48, 48, 3, 1, 2]]
  - [-1, 1, LiteConv, [48, 48, 3, 1, 4]]
  - [-1, 1, LiteConv, [48, 48, 3, 1, 4]]
head:
  - [-1, 1, GridHead, [48, nc]]
