<?xml version="1.0" encoding="UTF-8"?>
<ValidationRule xmlns="http://soap.sforce.com/2006/04/metadata">
    <fullName>Has_A_Rate</fullName>
    <active>true</active>
    <errorConditionFormula>Equipment__r.Daily_Rate__c = 0</errorConditionFormula>
    <errorMessage>This equipment is not for rent.</errorMessage>
</ValidationRule>
