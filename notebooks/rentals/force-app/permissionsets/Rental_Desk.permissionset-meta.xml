<?xml version="1.0" encoding="UTF-8"?>
<PermissionSet xmlns="http://soap.sforce.com/2006/04/metadata">
    <classAccesses>
        <apexClass>EquipmentController</apexClass>
        <enabled>true</enabled>
    </classAccesses>
    <fieldPermissions>
        <editable>false</editable>
        <field>Equipment__c.Daily_Rate__c</field>
        <readable>true</readable>
    </fieldPermissions>
    <label>Rental Desk</label>
</PermissionSet>
