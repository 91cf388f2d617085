<?xml version="1.0" encoding="UTF-8"?>
<Flow xmlns="http://soap.sforce.com/2006/04/metadata">
    <apiVersion>64.0</apiVersion>
    <assignments>
        <name>Set_Rate</name>
        <label>Set rate</label>
        <assignmentItems>
            <assignToReference>$Record.Daily_Rate__c</assignToReference>
            <operator>Assign</operator>
            <value>
                <numberValue>10.0</numberValue>
            </value>
        </assignmentItems>
    </assignments>
    <label>Default Rate</label>
    <processType>AutoLaunchedFlow</processType>
    <start>
        <connector>
            <targetReference>Set_Rate</targetReference>
        </connector>
        <filterFormula>ISBLANK({!$Record.Daily_Rate__c})</filterFormula>
        <object>Equipment__c</object>
        <recordTriggerType>Create</recordTriggerType>
        <triggerType>RecordBeforeSave</triggerType>
    </start>
    <status>Active</status>
</Flow>
