import { Widget } from '@lumino/widgets';
import { button, element } from './cards/dom';
import type { Kernels } from './kernels';

/** Shows in the status bar that an agent is running, and stops it. */
export class StatusItem extends Widget {
  private label = element('span', '');

  constructor(
    private kernels: Kernels,
    stop: () => void,
    showQuestion: () => void,
  ) {
    super({ node: element('div', 'cl-root cl-footer cl-status') });
    const stopButton = Object.assign(button('Stop', 'cl-stop', stop), { ariaLabel: 'Stop CodeLoop' });
    this.node.append(element('span', 'cl-spinner'), this.label, stopButton);
    this.label.addEventListener('click', showQuestion);
    kernels.changed.connect(this.draw, this);
    this.draw();
  }

  private draw(): void {
    const runs = this.kernels.runs;
    const waiting = runs.some(run => run.state?.question);
    this.label.textContent = `CodeLoop: ${waiting ? 'waiting for you' : 'working'}`;
    this.node.title = runs.map(run => run.state?.task).join('\n');
    this.toggleClass('cl-waiting', waiting);
    this.toggleClass('cl-idle', runs.length === 0);
  }
}
