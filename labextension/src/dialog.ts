import { button, element } from './cards/dom';
import { questionCard } from './cards/question';
import type { Answer, Question } from './protocol';

/**
 * A question in a centred dialog. It is the browser's own, since JupyterLab's takes Enter for its
 * default button wherever the focus is, and a stray Enter must never approve anything.
 */
export class QuestionDialog {
  private node: HTMLDialogElement;

  constructor(
    readonly question: Question,
    origin: string,
    send: (answer: Answer) => void,
    stop?: () => void,
  ) {
    const later = button('Later', 'cl-quiet', () => this.node.close());
    const heading = element('div', 'cl-dialog-heading', element('span', 'cl-muted', `CodeLoop · ${origin}`));
    heading.append(...(stop ? [button('Stop', 'cl-stop', stop)] : []), later);
    this.node = element(
      'dialog',
      'cl-root cl-dialog jp-ThemedContainer',
      heading,
      questionCard(question, send),
    );
    this.node.ariaLabel = question.title;
    this.node.dataset.lmSuppressShortcuts = 'true';
    document.body.append(this.node);
    this.show();
  }

  /** Also brings the dialog back after Later or Escape, which leave the question open. */
  show(): void {
    this.node.showModal();
    this.node.querySelector<HTMLElement>('.cl-card')?.focus({ preventScroll: true });
  }

  dispose(): void {
    this.node.close();
    this.node.remove();
  }
}
