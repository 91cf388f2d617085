import { LabIcon } from '@jupyterlab/ui-components';
import { TabPanel, type Widget } from '@lumino/widgets';

const icon = new LabIcon({
  name: 'codeloop:loop',
  svgstr: `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24" width="16">
    <g class="jp-icon3" fill="none" stroke="#616161" stroke-width="2" stroke-linecap="round" stroke-linejoin="round">
      <path fill="none" d="M21 12a9 9 0 1 1-3-6.7M19 2v4h-4M8 12l3 3 5-5"/>
    </g></svg>`,
});

export function sidePanel(tabs: Widget[]): TabPanel {
  const panel = new TabPanel();
  panel.id = 'codeloop-panel';
  panel.addClass('cl-panel');
  Object.assign(panel.title, { icon, caption: 'CodeLoop' });
  tabs.forEach(tab => panel.addWidget(tab));
  return panel;
}
