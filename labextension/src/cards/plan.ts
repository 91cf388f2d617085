import type { PlanStep } from '../protocol';
import { checkbox, control, element, select } from './dom';

/** One step on a plan card, which the user may drop, reword or route elsewhere. */
export class StepView {
  readonly node: HTMLElement;
  private tick: HTMLInputElement;
  private text: HTMLTextAreaElement;
  private route: HTMLSelectElement;

  constructor(
    private step: PlanStep,
    number: number,
    routes: string[],
  ) {
    this.tick = checkbox(`Include step ${number}`, true);
    this.text = control(element('textarea', 'cl-editor cl-step-text', step.text));
    Object.assign(this.text, { rows: 2, ariaLabel: `Step ${number}` });
    const choices = [...new Set([step.route, ...routes])].map(route => [route, route.toUpperCase()] as const);
    this.route = select(`Route of step ${number}`, choices);
    const recolour = () => (this.route.className = `cl-badge cl-${this.route.value}`);
    this.route.addEventListener('change', recolour);
    recolour();
    const heading = element(
      'div',
      'cl-diff-heading',
      element('label', 'cl-diff-path', this.tick, `${number}. ${step.path}`),
      this.route,
      element('div', 'cl-muted', step.reason),
    );
    this.node = element('div', 'cl-diff cl-step', heading, this.text);
  }

  get answer(): PlanStep | null {
    const text = this.text.value.trim() || this.step.text;
    return this.tick.checked ? { ...this.step, text, route: this.route.value as PlanStep['route'] } : null;
  }
}
