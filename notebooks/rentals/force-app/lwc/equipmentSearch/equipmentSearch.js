import { LightningElement, wire } from 'lwc';
import search from '@salesforce/apex/EquipmentController.search';

export default class EquipmentSearch extends LightningElement {
    term = '';

    @wire(search, { term: '$term' }) equipment;

    handleChange(event) {
        this.term = event.target.value;
    }
}
