public with sharing class EquipmentController {
    @AuraEnabled
    public static List<Equipment__c> search(String term) {
        return Database.query(
            'SELECT Name, Daily_Rate__c FROM Equipment__c WHERE ' + nameFilter(term) + ' LIMIT 20',
            AccessLevel.USER_MODE
        );
    }

    @AuraEnabled
    public static void retire(Id equipmentId) {
        try {
            delete new Equipment__c(Id = equipmentId);
        } catch (DmlException e) {
        }
    }

    private static String nameFilter(String term) {
        return 'Name LIKE \'%TERM%\''.replace('TERM', term);
    }
}
