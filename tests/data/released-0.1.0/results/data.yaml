# Model-labelled: correct labels/ before training.
train: images
val: images
names:
  0: morning_star
  1: evening_star
  2: bullish_engulfing
  3: bearish_engulfing
  4: hammer
  5: shooting_star
  6: bullish_harami
  7: bearish_harami
  8: inverted_hammer
  9: hanging_man
  10: piercing
  11: dark_cloud_cover
  12: bullish_abandoned_baby
  13: bearish_abandoned_baby
