from .dataset.api import DrawnDataset, write_dataset
from .full_chart import ChartFile, write_chart
from .picture import Picture
from .single import chart

__all__ = ["ChartFile", "DrawnDataset", "Picture", "chart", "write_chart", "write_dataset"]
