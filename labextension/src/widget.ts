/** The anywidget in a running cell. It is bundled apart from the extension, and works without it. */
import type { Kernel } from '@jupyterlab/services';
import { RunView } from './cards/run-view';
import { KernelLink } from './link';
import { Run } from './run';

interface Model {
  get(name: 'stream'): string;
  widget_manager?: { kernel?: Kernel.IKernelConnection };
}

function render({ model, el }: { model: Model; el: HTMLElement }): (() => void) | undefined {
  const kernel = model.widget_manager?.kernel;
  if (!kernel?.sendControlMessage) {
    el.textContent = 'CodeLoop is running…'; // The kernel hears nothing from here, and turns to text prompts.
    return undefined;
  }
  const run = new Run(new KernelLink(kernel), model.get('stream'));
  const view = new RunView(run);
  el.append(view.node);
  void run.sync('watch');
  return () => {
    if (!run.closed) {
      run.link.tell('unwatch', { stream: run.id });
    }
    view.dispose();
    run.close();
  };
}

export default { render };
