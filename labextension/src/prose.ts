import type { ICellModel } from '@jupyterlab/cells';
import type { Notebook } from '@jupyterlab/notebook';

const TASK = /^\s*%%(codeloop|hybrid)\s/;
const PROSE = 'text/x-ipythongfm';

/** A task is prose, so Python's colours do not suit it. */
export function showTasksAsProse(notebook: Notebook): void {
  const watched = new WeakSet<ICellModel>();
  const restyle = (cell: ICellModel) => {
    if (TASK.test(cell.sharedModel.getSource())) {
      cell.mimeType = PROSE;
    } else if (cell.mimeType === PROSE) {
      cell.mimeType = notebook.codeMimetype;
    }
  };
  const watch = () => {
    for (const cell of notebook.model?.cells ?? []) {
      if (cell.type === 'code' && !watched.has(cell)) {
        watched.add(cell);
        cell.contentChanged.connect(restyle);
        cell.mimeTypeChanged.connect(() => restyle(cell));
        restyle(cell);
      }
    }
  };
  notebook.model?.cells.changed.connect(watch);
  watch();
}
