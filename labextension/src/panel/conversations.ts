import { Dialog, showDialog } from '@jupyterlab/apputils';
import { PathExt } from '@jupyterlab/coreutils';
import { button, element } from '../cards/dom';
import { localTime } from './tab';

export interface StoredConversation {
  id: number;
  title: string;
  notebook: string;
  at: string;
}

export function conversationList(
  conversations: StoredConversation[],
  act: (method: 'resume' | 'delete', conversation: number) => void,
): HTMLElement {
  const rows = conversations.map(({ id, title, notebook, at }) => {
    const remove = async () => {
      const buttons = [Dialog.cancelButton(), Dialog.warnButton({ label: 'Delete' })];
      const body = `"${title}" will be gone for good. Its changes stay in the journal.`;
      if (
        (await showDialog({ title: 'Delete this conversation?', body, buttons, defaultButton: 0 })).button
          .accept
      ) {
        act('delete', id);
      }
    };
    const about = element(
      'div',
      'cl-muted',
      `${localTime(at)} · ${PathExt.basename(notebook) || 'command line'}`,
    );
    return element(
      'div',
      'cl-row cl-conversation',
      element('div', 'cl-grow', title, about),
      button('Resume', 'cl-quiet', () => act('resume', id)),
      button('Delete', 'cl-quiet', () => void remove()),
    );
  });
  return element(
    'div',
    '',
    ...(rows.length ? rows : [element('p', 'cl-muted', 'This workspace has no conversations.')]),
  );
}
