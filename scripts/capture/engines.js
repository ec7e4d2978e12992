// Each engine draws `chart` into `root`, and returns where it put bar i and price p, in CSS pixels.

function average(bars, period) {
  return bars.map((_, i) => (i + 1 < period ? null : bars.slice(i + 1 - period, i + 1).reduce((sum, bar) => sum + bar.close, 0) / period));
}

const LINE_COLOURS = ["#f0b90b", "#2962ff", "#ab47bc"];
const painted = () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));

const ENGINES = {
  async "lightweight-charts"(root, { bars, look, averages, volume, digits, logarithmic }) {
    const { createChart, CandlestickSeries, HistogramSeries, LineSeries } = LightweightCharts;
    const plot = createChart(root, {
      layout: { background: { color: look.background }, textColor: look.text },
      grid: { vertLines: { color: look.grid }, horzLines: { color: look.grid } },
      rightPriceScale: { mode: logarithmic ? 1 : 0 },
      timeScale: { timeVisible: true },
    });
    const quiet = { priceLineVisible: false, lastValueVisible: false };
    const priceFormat = { type: "price", precision: digits, minMove: 10 ** -digits };
    if (volume) {
      const columns = plot.addSeries(HistogramSeries, { ...quiet, priceScaleId: "" });
      columns.priceScale().applyOptions({ scaleMargins: { top: 0.82, bottom: 0 } });
      columns.setData(bars.map((bar) => ({ time: bar.time, value: bar.volume, color: (bar.close >= bar.open ? look.up : look.down) + "70" })));
    }
    const candles = plot.addSeries(CandlestickSeries, {
      upColor: look.hollow ? look.background : look.up, borderUpColor: look.up, wickUpColor: look.up,
      downColor: look.down, borderDownColor: look.down, wickDownColor: look.down, priceFormat,
    });
    candles.setData(bars);
    averages.forEach((period, n) => {
      const points = average(bars, period).map((value, i) => ({ time: bars[i].time, value })).filter((point) => point.value !== null);
      plot.addSeries(LineSeries, { ...quiet, priceFormat, color: LINE_COLOURS[n], lineWidth: 1 }).setData(points);
    });
    plot.timeScale().setVisibleLogicalRange({ from: -1, to: bars.length + 1 });
    await painted();
    // It fills the canvas pixel nearest to each coordinate.
    const canvas = root.querySelector("canvas"), half = (0.5 * canvas.clientHeight) / canvas.height;
    return { x: (i) => plot.timeScale().timeToCoordinate(bars[i].time) + half, y: (p) => candles.priceToCoordinate(p) + half };
  },

  async echarts(root, { bars, look, averages, volume }) {
    const plot = echarts.init(root);
    const labels = { axisLabel: { color: look.text }, splitLine: { show: true, lineStyle: { color: look.grid } } };
    const dates = { type: "category", data: bars.map((bar) => new Date(bar.time * 1000).toISOString().slice(0, 16).replace("T", " ")) };
    plot.setOption({
      animation: false, backgroundColor: look.background,
      grid: [{ left: 12, right: 70, top: 20, bottom: volume ? "28%" : 30 }, { left: 12, right: 70, top: "78%", bottom: 30 }],
      xAxis: [{ ...dates, ...labels, axisLabel: { show: !volume, color: look.text } }, { ...dates, gridIndex: 1, show: volume, axisLabel: labels.axisLabel }],
      yAxis: [{ scale: true, position: "right", ...labels }, { gridIndex: 1, show: false }],
      series: [
        {
          type: "candlestick", data: bars.map((bar) => [bar.open, bar.close, bar.low, bar.high]),
          itemStyle: { color: look.hollow ? look.background : look.up, borderColor: look.up, color0: look.down, borderColor0: look.down },
        },
        ...averages.map((period, n) => ({ type: "line", data: average(bars, period), symbol: "none", smooth: true, lineStyle: { width: 1, color: LINE_COLOURS[n] } })),
        { type: "bar", xAxisIndex: 1, yAxisIndex: 1, data: volume ? bars.map((bar) => ({ value: bar.volume, itemStyle: { color: bar.close >= bar.open ? look.up : look.down } })) : [] },
      ],
    });
    await painted();
    return { x: (i) => plot.convertToPixel({ xAxisIndex: 0 }, i), y: (p) => plot.convertToPixel({ yAxisIndex: 0 }, p) };
  },

  async plotly(root, { bars, look, averages, volume, closures, logarithmic }) {
    const x = bars.map((bar, i) => (closures ? new Date(bar.time * 1000).toISOString().slice(0, 19) : i));
    const column = (name) => bars.map((bar) => bar[name]);
    const traces = [
      {
        type: "candlestick", x, open: column("open"), high: column("high"), low: column("low"), close: column("close"),
        increasing: { line: { color: look.up, width: 1 }, ...(look.hollow && { fillcolor: look.background }) }, decreasing: { line: { color: look.down, width: 1 } },
      },
      ...averages.map((period, n) => ({ x, y: average(bars, period), mode: "lines", line: { width: 1.5, color: LINE_COLOURS[n] } })),
      ...(volume ? [{ type: "bar", x, y: column("volume"), yaxis: "y2", marker: { color: "#8899aa" } }] : []),
    ];
    const lines = { gridcolor: look.grid, zeroline: false };
    await Plotly.newPlot(root, traces, {
      showlegend: false, paper_bgcolor: look.background, plot_bgcolor: look.background, font: { color: look.text },
      margin: { l: 65, r: 15, t: 15, b: 45 }, xaxis: { ...lines, rangeslider: { visible: false }, anchor: volume ? "y2" : "y" },
      yaxis: { ...lines, domain: [volume ? 0.25 : 0, 1], type: logarithmic ? "log" : "linear" }, yaxis2: { ...lines, domain: [0, 0.2] },
    }, { staticPlot: true });
    const { xaxis, yaxis } = root._fullLayout;
    return { x: (i) => xaxis._offset + xaxis.d2p(x[i]), y: (p) => yaxis._offset + yaxis.d2p(p) };
  },
};

async function capture(engine, chart) {
  const root = document.body.appendChild(document.createElement("div"));
  document.body.style.margin = 0;
  root.style.cssText = "width: 100vw; height: 100vh";
  const at = await ENGINES[engine](root, chart);
  return chart.bars.map((bar, i) => [at.x(i), ...[bar.open, bar.high, bar.low, bar.close].map(at.y)].map((v) => v * devicePixelRatio));
}
