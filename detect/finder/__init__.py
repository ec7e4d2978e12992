"""From a screenshot to its candles. The steps, in order:

    spotting    a network marks possible candles (spots) in shrunken views of the image
    chains      spots at a regular pitch are strung together
    reader      a second network measures each of them, at full size, into `slots`
    checks      what only looks like candles is thrown out
    search      candles that the spotter missed are looked for, in the gaps and beyond the ends
    pieces      the three steps above make a piece of a chain; `charts` joins pieces and trims them
    breaks      where a chart's series is interrupted
    direction   which candles rise, from their `paints` and how they join up

`finder` runs them all. A *slot* is a place where a candle could stand, and the *pitch* is the distance from one slot
to the next. Lengths are in pixels unless they say otherwise; a *range* is the usual height of the chart's candles.
"""
