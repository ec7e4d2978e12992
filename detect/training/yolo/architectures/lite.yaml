# The default YOLO-LITE: its grid has a cell every 2 pixels across, and each cell is a whole column.
nc: 1 # replaced by the dataset's number of classes
backbone: # [from, repeats, module, [inputs, outputs, size, stride, dilation]]
  - [-1, 1, LiteConv, [3, 24, 4, 2]]
  - [-1, 1, LiteConv, [24, 16]]
  - [-1, 1, LiteConv, [16, 16]]
head:
  - [-1, 1, ColumnHead, [16, nc, 10]] # the last number: how many candles each cell sees
